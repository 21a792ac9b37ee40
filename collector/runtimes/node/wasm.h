#pragma once
struct v8_wasm {
    int x;
};

// The known stacks of hard_stacks.c and no_cfi.c, which are checked on each architecture.
import { join } from "node:path";
import { check, compile, scratch, workloadPath } from "./hearth.js";
import { fromStart } from "./profile.js";

export const NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"];
export const HARD_STACK_FLAGS = [
  "-O2",
  "-fomit-frame-pointer",
  "-falign-functions=1",
  "-fno-builtin-labs",
];

/** For each argument of hard_stacks, the only path that its leaf may have. */
export const hardStacks = {
  burn: fromStart("main;burn;leaf"),
  in_signal: fromStart("main;in_signal;interrupted;[^;]+;handler;burn;leaf"),
  in_expression: fromStart("main;in_expression;realigned;burn;leaf"),
  in_last_call: fromStart("main;in_last_call;never_returns;burn;leaf"),
  in_vfork: fromStart("main;in_vfork;never_returns;burn;leaf"),
  in_coroutine: /^[^;]+;(__start_?context|libc[^;]+);coroutine;burn;leaf;/,
  in_recursion: fromStart("main;in_recursion;(?:recurse;){700}burn;leaf"),
  in_large_frame: fromStart("main;in_large_frame;burn;leaf"),
};

/** The outer frames keep frame pointers, so that trusting them would skip the bare ones. */
export function buildWithoutCfi(compiler, flags, linkFlags = []) {
  const object = join(scratch(), "no_cfi.o");
  check(compiler, ["-c", ...flags, ...NO_TABLES, workloadPath("no_cfi.c"), "-o", object]);
  return compile(
    "no_cfi_main.c",
    ["-O2", "-fno-omit-frame-pointer", object, ...linkFlags],
    compiler,
  );
}

export function assertCodeWithoutCfi(profile) {
  for (const leaf of ["callback", "bare_leaf"]) {
    profile.assertPath(leaf, fromStart(`main;framed;bare_outer;bare_inner;${leaf}`), 10);
  }
}

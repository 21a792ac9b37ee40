/* The two sides of a comparison, as array indexes. `!side` is the other side. */
#pragma once

enum side_index { BASE, NEW, SIDES };

// The runtime that every checked program is linked with.
#include "hooks.h"
#include "library.h"
#include "lifetime.h"
#include "numbers.h"

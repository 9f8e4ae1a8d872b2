// The release of the vendor's kit that these headers follow. Operators choose their includes by it.
#pragma once

#ifndef ASC_DEVKIT_MAJOR
#define ASC_DEVKIT_MAJOR 9
#endif
#ifndef ASC_DEVKIT_MINOR
#define ASC_DEVKIT_MINOR 0
#endif
#define ASC_DEVKIT_VERSION_NUM (ASC_DEVKIT_MAJOR * 10000000 + ASC_DEVKIT_MINOR * 100000)
#define METADEF_VERSION_NUM ASC_DEVKIT_VERSION_NUM
#define RUNTIME_VERSION_NUM ASC_DEVKIT_VERSION_NUM

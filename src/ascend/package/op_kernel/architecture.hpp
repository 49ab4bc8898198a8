#pragma once

// The package's kernels are compiled once for each chip, whose architecture names their namespace.

#if __NPU_ARCH__ == 2002
#define AXISFOLD_ARCH arch20
#elif __NPU_ARCH__ == 3510
#define AXISFOLD_ARCH arch35
#else
#define AXISFOLD_ARCH arch22
#endif

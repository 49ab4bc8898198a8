// The loops of the folds that several kernels run.

#include "cpu/kernels/terms.hpp"

// This file declares no function of its own, so clang calls the target attribute unused.
#if HWY_COMPILER_CLANG
#pragma clang diagnostic ignored "-Wpragma-clang-attribute"
#endif

AXISFOLD_TARGET_BEGIN

#define AXISFOLD_DEFINE(...) template struct Compiled<__VA_ARGS__>;
AXISFOLD_SHARED_FOLDS(AXISFOLD_DEFINE)
#undef AXISFOLD_DEFINE

AXISFOLD_TARGET_END

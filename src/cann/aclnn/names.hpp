#pragma once

// The names under which operators.cpp defines the C functions: CANN's own, or the card library's.

#ifdef AXISFOLD_CARD

#include "axisfold/card.h"

#define AXISFOLD_ACLNN(name) axisfoldCard##name
using AxesArgument = axisfoldCardAxes;
using ExecutorArgument = axisfoldCardExecutor;

#else

#include "aclnnop/aclnn_all.h"
#include "aclnnop/aclnn_any.h"
#include "aclnnop/aclnn_mean.h"
#include "aclnnop/aclnn_reduce_all.h"
#include "aclnnop/aclnn_reduce_std_v2_update.h"
#include "aclnnop/aclnn_std.h"
#include "aclnnop/aclnn_std_mean_correction.h"
#include "aclnnop/aclnn_sync_batch_norm_gather_stats.h"
#include "aclnnop/aclnn_var.h"
#include "aclnnop/aclnn_var_mean.h"

#define AXISFOLD_ACLNN(name) aclnn##name
using AxesArgument = aclIntArray;
using ExecutorArgument = aclOpExecutor;

#endif

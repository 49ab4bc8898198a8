#pragma once

#include "axisfold/batch_norm.hpp"
#include "axisfold/context.hpp"
#include "axisfold/extents.hpp"
#include "axisfold/groups.hpp"
#include "axisfold/moments.hpp"
#include "axisfold/order.hpp"
#include "axisfold/pairs.hpp"
#include "axisfold/plan.hpp"
#include "axisfold/quantiles.hpp"
#include "axisfold/reductions.hpp"
#include "axisfold/threads.hpp"
#include "axisfold/windows.hpp"

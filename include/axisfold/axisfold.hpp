#pragma once

#include "axisfold/batch_norm.hpp"
#include "axisfold/moments.hpp"
#include "axisfold/reductions.hpp"
#include "axisfold/threads.hpp"

#pragma once

#include "axisfold/batch_norm.hpp"
#include "axisfold/reductions.hpp"
#include "axisfold/threads.hpp"

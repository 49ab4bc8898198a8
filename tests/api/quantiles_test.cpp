#include "axisfold/quantiles.hpp"

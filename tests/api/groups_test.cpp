#include "axisfold/groups.hpp"

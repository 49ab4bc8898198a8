#include "axisfold/windows.hpp"

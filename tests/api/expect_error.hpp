#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "axisfold/error.hpp"

using Kind = axisfold::Error::Kind;

inline void expect_error(Kind kind, const char* text, const std::function<void()>& call) {
  try {
    call();
    ADD_FAILURE() << "no error for: " << text;
  } catch (const axisfold::Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    EXPECT_NE(std::string(error.what()).find(text), std::string::npos) << error.what();
  }
}

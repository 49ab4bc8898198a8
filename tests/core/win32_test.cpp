// What only Windows has. tests/python/test_threads.py checks the like on Linux.

#include <gtest/gtest.h>
#include <windows.h>

#include <bit>

#include "core/system/system.hpp"

namespace axisfold::core {
namespace {

TEST(Win32, TheCpusFollowTheAffinityOfTheProcess) {
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  ASSERT_TRUE(GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present));
  ASSERT_TRUE(SetProcessAffinityMask(GetCurrentProcess(), std::bit_floor(allowed)));
  EXPECT_EQ(allowed_cpus(), 1);
  ASSERT_TRUE(SetProcessAffinityMask(GetCurrentProcess(), allowed));
  EXPECT_EQ(allowed_cpus(), std::popcount(allowed));
}

TEST(Win32, ALibraryThatIsLoadedLaterIsFoundOnlyByName) {
  EXPECT_NE(find_in_program("GetCurrentProcessId"), nullptr);
  EXPECT_EQ(find_in_library("version", "VerQueryValueW"), nullptr);
  ASSERT_NE(LoadLibraryA("version"), nullptr);
  EXPECT_NE(find_in_library("version", "VerQueryValueW"), nullptr);
  EXPECT_EQ(find_in_program("VerQueryValueW"), nullptr);
}

}  // namespace
}  // namespace axisfold::core

// A layout is tiled once, whatever its addresses.

#include "ascend/host/program_cache.hpp"

#include <gtest/gtest.h>

#include <array>

#include "ascend/host/backend.hpp"

namespace axisfold::ascend {
namespace {

Recipe variance_of_rows(std::int64_t rows, void* x = nullptr) {
  return {.op = core::Op::var,
          .tensors = {{x, DType::float32, {rows, 1024}, {1024, 1}},
                      {nullptr, DType::float32, {rows, 1}, {1, 0}}},
          .reduced = 2,
          .keepdim = true};
}

TEST(ProgramCache, EveryPlanOfALayoutSharesOneTiling) {
  std::vector<Program> launched;
  const Backend backend(kAscend910B, [&](const Platform&, const Program& program, void*, void*) {
    launched.push_back(program);
  });
  std::array<std::byte, 4> places{};
  for (const int first : {0, 2}) {
    core::Arena arena(core::Arena::Lifetime::call);
    const core::Prepared& plan = backend.prepare(variance_of_rows(4096), arena);
    EXPECT_LT(plan.workspace_bytes(), 1 << 20);
    std::vector<std::byte> workspace(plan.workspace_bytes());
    plan.run({&places[first], &places[first + 1]}, {arena, workspace});
    const std::vector<Region> regions = launched.back().regions(nullptr);
    EXPECT_EQ(static_cast<void*>(regions[0].begin), &places[first]);
    EXPECT_EQ(static_cast<void*>(regions[1].begin), &places[first + 1]);
  }
  // Steps are compared by their addresses, and each holds its tiling.
  EXPECT_FALSE(launched[0].steps().empty());
  EXPECT_EQ(launched[0].steps(), launched[1].steps());
}

struct CountingCache {
  bool builds(const Recipe& recipe, const Platform& platform = kAscend910B) {
    bool built = false;
    cache.find(platform, recipe, [&] {
      built = true;
      return Program();
    });
    return built;
  }

  ProgramCache cache;
};

TEST(ProgramCache, TellsApartRecipesThatDifferInAnythingButAddresses) {
  CountingCache kept{ProgramCache(64)};
  EXPECT_TRUE(kept.builds(variance_of_rows(8)));
  EXPECT_FALSE(kept.builds(variance_of_rows(8, &kept)));
  for (void (*change)(Recipe&) : std::initializer_list<void (*)(Recipe&)>{
           [](Recipe& recipe) { recipe.op = core::Op::mean; },
           [](Recipe& recipe) { recipe.tensors[0].dtype = DType::float16; },
           [](Recipe& recipe) { recipe.tensors[0].shape[1] = 1000; },
           [](Recipe& recipe) { recipe.tensors[0].strides[0] = 2048; },
           [](Recipe& recipe) { recipe.tensors[1].strides[0] = 2; },
           [](Recipe& recipe) { recipe.tensors.push_back(recipe.tensors[1]); },
           [](Recipe& recipe) { recipe.reduced = 3; },
           [](Recipe& recipe) { recipe.conventions.fixed_result = 0; },
           [](Recipe& recipe) { recipe.conventions.fixed_result = 1; },
           [](Recipe& recipe) { recipe.conventions.mean_dtype = DType::float16; },
           [](Recipe& recipe) { recipe.correction = 1; },
           [](Recipe& recipe) { recipe.op = core::Op::std; },
           [](Recipe& recipe) { recipe.op = {}; }, [](Recipe& recipe) { recipe.keepdim = false; },
           [](Recipe& recipe) { recipe.momentum = 0.5; },
           [](Recipe& recipe) { recipe.eps = 0.5; }}) {
    Recipe recipe = variance_of_rows(8);
    change(recipe);
    EXPECT_TRUE(kept.builds(recipe));
    EXPECT_FALSE(kept.builds(recipe));
  }
  for (const Platform& other : {Platform{"", Arch::arch35, 48, kAscend910B.ub_bytes},
                                {"", Arch::arch22, 40, kAscend910B.ub_bytes},
                                {"", Arch::arch22, 48, kLeastUbBytes}}) {
    EXPECT_TRUE(kept.builds(variance_of_rows(8), other));
  }
}

TEST(ProgramCache, DropsTheProgramThatHasGoneUnusedLongest) {
  CountingCache kept{ProgramCache(2)};
  for (const auto& [rows, builds] :
       {std::pair{1, true}, {2, true}, {1, false}, {3, true}, {1, false}, {2, true}}) {
    EXPECT_EQ(kept.builds(variance_of_rows(rows)), builds) << rows;
  }
}

}  // namespace
}  // namespace axisfold::ascend

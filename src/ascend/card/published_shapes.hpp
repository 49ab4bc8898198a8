#pragma once

#include <cstdint>
#include <vector>

namespace axisfold {

struct PublishedShape {
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> axes;
};

/// The 18 reductions that ReduceAll's authors published. The largest has 102 million elements.
inline std::vector<PublishedShape> published_shapes() {
  return {{{4, 3000000}, {0, 1}},       {{4, 3000000}, {1}},
          {{4, 30000, 5}, {1}},         {{4, 3, 5}, {2}},
          {{2, 4, 500, 200}, {3}},      {{2, 4, 500, 200}, {2, 3}},
          {{2, 4, 5, 2000}, {1}},       {{2, 400, 5, 2}, {2}},
          {{2, 4, 5, 200}, {1, 2}},     {{2, 4, 5, 2}, {0, 2}},
          {{2, 4, 8, 1600000}, {2, 3}}, {{200, 4, 8, 1600}, {1}},
          {{2, 4, 8, 8}, {1}},          {{2, 8, 8, 8}, {1}},
          {{2, 4, 800000, 16}, {2}},    {{2, 4, 8, 160000}, {1, 2}},
          {{2, 4, 800, 16}, {0, 2}},    {{2, 4, 8, 3, 8, 28, 18, 26}, {0, 2, 4, 6}}};
}

}  // namespace axisfold

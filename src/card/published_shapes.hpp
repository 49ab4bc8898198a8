#pragma once

#include <cstdint>
#include <vector>

namespace axisfold {

struct PublishedShape {
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> axes;
  double microseconds;  ///< The least that they published, for their own kernel on a 910B.
};

/// The 18 reductions that ReduceAll's authors published. The largest has 102 million elements.
inline std::vector<PublishedShape> published_shapes() {
  return {
      {{4, 3000000}, {0, 1}, 136},       {{4, 3000000}, {1}, 161},
      {{4, 30000, 5}, {1}, 2090},        {{4, 3, 5}, {2}, 82},
      {{2, 4, 500, 200}, {3}, 597},      {{2, 4, 500, 200}, {2, 3}, 77},
      {{2, 4, 5, 2000}, {1}, 1793},      {{2, 400, 5, 2}, {2}, 415},
      {{2, 4, 5, 200}, {1, 2}, 381},     {{2, 4, 5, 2}, {0, 2}, 58},
      {{2, 4, 8, 1600000}, {2, 3}, 237}, {{200, 4, 8, 1600}, {1}, 9559},
      {{2, 4, 8, 8}, {1}, 161},          {{2, 8, 8, 8}, {1}, 103},
      {{2, 4, 800000, 16}, {2}, 87086},  {{2, 4, 8, 160000}, {1, 2}, 9906},
      {{2, 4, 800, 16}, {0, 2}, 2843},   {{2, 4, 8, 3, 8, 28, 18, 26}, {0, 2, 4, 6}, 41511},
  };
}

}  // namespace axisfold

#pragma once

// What a `Groups` holds.

#include <cstdint>
#include <memory>
#include <vector>

#include "axisfold/extents.hpp"
#include "core/extent.hpp"

namespace axisfold::detail {

struct Encoded {
  explicit Encoded(const Dims& shape);

  std::vector<std::int64_t> codes;
  View view;
  std::int64_t count = 0;
  std::vector<std::vector<std::byte>> key_bytes;
  std::vector<View> keys;
  std::shared_ptr<const core::Survey> survey;
};

}  // namespace axisfold::detail

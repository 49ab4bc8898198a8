#pragma once

// What a `Groups` holds, and what other extents make of their keys and coordinates.

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "axisfold/extents.hpp"
#include "core/extent.hpp"
#include "core/sequence.hpp"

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

namespace axisfold::api {

/// Null if there is neither a coordinate nor groups. The rest is as for `core::Sequence`.
std::shared_ptr<const core::Sequence> sequence_of(const View* on, const View* codes,
                                                  std::int64_t groups, bool sorts);

}  // namespace axisfold::api

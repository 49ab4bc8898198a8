#pragma once

// The package's kernel entries, as the toolkit would build them: one set for each architecture.

#include <cstdint>

namespace axisfold::ascend::testing {

using Address = std::uint8_t*;

struct Entries {
  void (*gather_stats)(Address, Address, Address, Address, Address, Address, Address, Address,
                       Address, Address, Address);
  void (*reduce_all)(Address, Address, Address, Address) = nullptr;
  /// For float32, float16 and bfloat16.
  void (*reduce_std[3])(Address, Address, Address, Address, Address) = {};
};

extern const Entries kEntries2002;
extern const Entries kEntries2201;
extern const Entries kEntries3510;

}  // namespace axisfold::ascend::testing

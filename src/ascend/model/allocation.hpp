#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>

#include "ascend/host/program.hpp"
#include "ascend/model/buffer.hpp"

namespace axisfold::ascend::model {

/// Each is a bit of its own.
enum class Use : std::uint8_t { read = 1, write = 2, atomic_min = 4, atomic_max = 8 };

/// A region of global memory, and who has touched each of its bytes since cores last met.
class Allocation {
 public:
  explicit Allocation(const Region& declared);

  [[nodiscard]] bool contains(const void* address) const;
  [[nodiscard]] bool read_only() const { return region.role == Role::input; }
  /// Checks and records an access by the current instruction. Read-only bytes have null poison.
  Bytes touch(std::int64_t offset, std::int64_t size, Use use);
  /// Whether another core has copied into these bytes, cut to the region, since cores last met.
  [[nodiscard]] bool copied_by_another(std::int64_t offset, std::int64_t size) const;

  Region region;

 private:
  struct History {
    std::uint32_t epoch;
    std::uint32_t tick;  ///< Of the last access, on `pipe`.
    std::uint16_t core;
    std::uint8_t uses;
    Pipe pipe;
  };
  // Zero pages from calloc cost nothing until touched, and a strided tensor touches few.
  template <class T>
  using Lazy = std::unique_ptr<T[], decltype(&std::free)>;

  void record(std::int64_t offset, Use use);

  Lazy<History> history_{nullptr, &std::free};
  Lazy<std::uint8_t> poison_{nullptr, &std::free};
};

Allocation& allocation_of(const Global& at);

}  // namespace axisfold::ascend::model

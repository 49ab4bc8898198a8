#pragma once

// Tiling a call can take longer than its kernels, and a network repeats a few layouts at ever new
// addresses. So programs are kept, by everything in a recipe but its addresses.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "ascend/host/recipe.hpp"

namespace axisfold::ascend {

/// Safe for any number of threads. Once full, it drops the program that has gone unused longest.
class ProgramCache {
 public:
  using Shared = std::shared_ptr<const Program>;

  explicit ProgramCache(std::size_t capacity) noexcept : capacity_(capacity) {}

  /// Calls `build` only if no program is kept. A kept one may have been built for other addresses.
  Shared find(const Platform& platform, const Recipe& recipe,
              const std::function<Program()>& build);

 private:
  using Key = std::vector<std::int64_t>;
  struct Entry {
    Key key;
    Shared program;
  };

  static Key key_of(const Platform& platform, const Recipe& recipe);

  std::size_t capacity_;
  std::mutex mutex_;
  std::list<Entry> by_last_use_;
  std::map<Key, std::list<Entry>::iterator> by_key_;
};

}  // namespace axisfold::ascend

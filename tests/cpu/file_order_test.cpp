// How much of a mapped file is read, when the page cache holds only a third of it. The cache is
// emulated: a fault makes a window of pages readable, and takes that from the oldest window.

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <vector>

#include "axisfold/axisfold.hpp"
#include "system/system.hpp"

namespace axisfold {
namespace {

class SmallPageCache {
 public:
  static constexpr std::int64_t kWindow = 128 << 10;  // Linux's usual read-ahead.

  explicit SmallPageCache(std::int64_t bytes)
      : windows_(bytes / kWindow + 1),
        data_(test::map_pages(windows_ * kWindow)),
        is_cached_(windows_),
        queue_(windows_ / 3, -1) {
    active = this;
    test::handle_faults([](const std::byte* address) { active->load(address); });
  }
  SmallPageCache(const SmallPageCache&) = delete;
  SmallPageCache& operator=(const SmallPageCache&) = delete;
  ~SmallPageCache() {
    test::handle_faults(nullptr);
    test::unmap_pages(data_, windows_ * kWindow);
  }

  [[nodiscard]] const std::byte* data() const { return data_; }
  [[nodiscard]] double times_read() const {
    return static_cast<double>(loads_) / static_cast<double>(windows_);
  }

 private:
  void load(const std::byte* address) {
    const std::int64_t window = (address - data_) / kWindow;
    if (address < data_ || window >= windows_) std::abort();
    while (is_busy_.test_and_set()) {
    }
    if (!is_cached_[window]) {
      std::int64_t& oldest = queue_[loads_++ % queue_.size()];
      if (oldest >= 0) protect(oldest, false);
      protect(oldest = window, true);
    }
    is_busy_.clear();
  }
  void protect(std::int64_t window, bool is_cached) {
    test::allow_access(data_ + window * kWindow, kWindow, is_cached);
    is_cached_[window] = is_cached;
  }

  static inline SmallPageCache* active = nullptr;
  std::int64_t windows_;
  std::byte* data_;
  std::vector<bool> is_cached_;
  std::vector<std::int64_t> queue_;
  std::int64_t loads_ = 0;
  std::atomic_flag is_busy_;
};

struct MappedCase {
  const char* op;
  DType dtype;
  Dims shape;
  Axes axes;
};

TEST(FileOrder, AFileThreeTimesThePageCacheIsReadAboutOnce) {
  const ContextScope scope({.threads = 2});
  for (const MappedCase& file : {MappedCase{"mean", DType::uint8, {4000, 224, 224, 3}, 0},
                                 MappedCase{"std", DType::float32, {1000, 224, 224, 3}, 0},
                                 MappedCase{"std", DType::float32, {1000, 224, 224, 3}, {0, 3}},
                                 MappedCase{"mean", DType::float64, {2, 3000, 12500}, 1},
                                 MappedCase{"std", DType::float64, {3000, 50, 500}, {0, 2}}}) {
    const SmallPageCache cache(View(nullptr, file.dtype, file.shape).size() * size_of(file.dtype));
    const View x(cache.data(), file.dtype, file.shape);
    const Dims kept = reduced_shape(file.shape, {.axes = file.axes});
    std::vector<double> results(View(nullptr, DType::uint8, kept).size(), 1);
    const Plan plan(file.op, x, {results, kept}, {.axes = file.axes});
    plan.run(x, {results, kept});
    EXPECT_EQ(results, std::vector<double>(results.size(), 0));
    EXPECT_GT(cache.times_read(), 0.99);
    EXPECT_LE(cache.times_read(), 1.2) << plan.explain();
  }
}

}  // namespace
}  // namespace axisfold

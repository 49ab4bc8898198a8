#include "core/sequence.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "core/checks.hpp"
#include "core/memory.hpp"

namespace axisfold::core {
namespace {

void check_series(std::string_view name, const View* view, std::int64_t size) {
  if (view == nullptr) return;
  if (view->rank() != 1) {
    fail(std::string(name) + " has shape " + to_text(view->shape()) + ", but must have one axis");
  }
  if (view->size() != size) {
    fail("on has " + std::to_string(size) + " elements, but by has " +
         std::to_string(view->size()));
  }
}

}  // namespace

Sequence::Sequence(const View* on, const View* codes, std::int64_t groups, bool sorts)
    : size_((on != nullptr ? on : codes)->size()),
      is_keyed_(codes != nullptr),
      codes_(is_keyed_ ? static_cast<const std::int64_t*>(codes->data()) : nullptr),
      groups_(is_keyed_ ? groups : 1),
      runs_{0} {
  check_series("on", on, size_);
  check_series("by", codes, size_);
  if (is_keyed_) {
    find_runs(sorts);
  } else if (size_ > 0) {
    runs_.push_back(size_);
  }
  if (on == nullptr) return;
  if (on->dtype() == DType::int64) {
    ticks_ = take_coordinate(static_cast<const std::int64_t*>(on->data()));
  } else {
    reals_ = take_coordinate(static_cast<const double*>(on->data()));
  }
}

const Sequence& Sequence::sorted(Arena& arena) const {
  const View codes(codes_, DType::int64, {size_});
  return arena.make<Sequence>(nullptr, &codes, groups_, true);
}

void Sequence::find_runs(bool sorts) {
  std::int64_t signs = 0;
  for (std::int64_t i = 0; i < size_; ++i) signs |= codes_[i];
  has_groupless_ = signs < 0;
  for (std::int64_t i = 1; i < size_; ++i) {
    if (group_of(i) < group_of(i - 1)) return sorts ? sort() : runs_.clear();
    if (group_of(i) > group_of(i - 1)) runs_.push_back(i);
  }
  if (size_ > 0 && !has_groupless_) runs_.push_back(size_);
}

void Sequence::sort() {
  std::vector<std::int64_t> next = zeros<std::int64_t>(groups_ + 1);
  for (std::int64_t i = 0; i < size_; ++i) ++next[group_of(i)];
  runs_ = {0};
  for (std::int64_t group = 0; group <= groups_; ++group) {
    const std::int64_t count = std::exchange(next[group], runs_.back());
    if (count > 0 && group < groups_) runs_.push_back(runs_.back() + count);
  }
  auto* const order = memory_.take_large<std::int64_t>(size_);
  for (std::int64_t i = 0; i < size_; ++i) {
    // With thousands of groups, every store would wait for memory.
    constexpr std::int64_t kLookahead = 32;
    __builtin_prefetch(order + next[group_of(std::min(i + kLookahead, size_ - 1))], 1);
    order[next[group_of(i)]++] = i;
  }
  order_ = order;
}

template <class T>
const T* Sequence::take_coordinate(const T* given) {
  const auto told = [given](std::int64_t element) {
    return to_text(given[element]) + " at position " + std::to_string(element);
  };
  if constexpr (std::is_floating_point_v<T>) {
    const T* const bad = std::find_if(given, given + size_, [](T t) { return !std::isfinite(t); });
    if (bad != given + size_) fail("on holds " + told(bad - given) + ", but must be finite");
  }
  T* const kept = memory_.take_large<T>(std::max<std::int64_t>(size_, 1));
  for (std::int64_t place = 0; place < size_; ++place) kept[place] = given[element_at(place)];
  const auto fall = [&](std::int64_t earlier, std::int64_t later) {
    return FallingCoordinate("on falls from " + told(earlier) + " to " + told(later) +
                                 ", but must never decrease within a series: sort the data by it",
                             earlier, later);
  };
  for (std::size_t run = 0; run + 1 < runs_.size(); ++run) {
    T* const end = kept + runs_[run + 1];
    if (const T* at = std::is_sorted_until(kept + runs_[run], end); at != end) {
      throw fall(element_at(at - kept - 1), element_at(at - kept));
    }
  }
  if (!is_interleaved()) return kept;
  std::vector<T> latest(groups_ + 1, std::numeric_limits<T>::lowest());
  for (std::int64_t i = 0; i < size_; ++i) {
    if (std::exchange(latest[group_of(i)], kept[i]) <= kept[i] || codes_[i] < 0) continue;
    std::int64_t earlier = i - 1;
    while (codes_[earlier] != codes_[i]) --earlier;
    throw fall(earlier, i);
  }
  return kept;
}

}  // namespace axisfold::core

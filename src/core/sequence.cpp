#include "core/sequence.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <type_traits>
#include <utility>

#include "core/checks.hpp"
#include "core/memory.hpp"

namespace axisfold::core {
namespace {

std::string number_text(std::int64_t value) { return std::to_string(value); }
std::string number_text(double value) { return to_text(value); }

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

Sequence::Sequence(const View* on, const View* codes, std::int64_t groups)
    : size_((on != nullptr ? on : codes)->size()), is_keyed_(codes != nullptr), runs_{0} {
  check_series("on", on, size_);
  check_series("by", codes, size_);
  if (codes != nullptr) {
    sort_by(static_cast<const std::int64_t*>(codes->data()), groups);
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

void Sequence::sort_by(const std::int64_t* codes, std::int64_t groups) {
  const auto group_of = [&](std::int64_t i) { return codes[i] < 0 ? groups : codes[i]; };
  std::vector<std::int64_t> next = zeros<std::int64_t>(groups + 1);
  bool is_sorted = true;
  for (std::int64_t i = 0; i < size_; ++i) {
    ++next[group_of(i)];
    is_sorted &= i == 0 || group_of(i - 1) <= group_of(i);
  }
  for (std::int64_t group = 0; group <= groups; ++group) {
    const std::int64_t count = std::exchange(next[group], runs_.back());
    if (count > 0 && group < groups) runs_.push_back(runs_.back() + count);
  }
  if (is_sorted) return;
  auto* const order = memory_.take_large<std::int64_t>(size_);
  for (std::int64_t i = 0; i < size_; ++i) order[next[group_of(i)]++] = i;
  order_ = order;
}

template <class T>
const T* Sequence::take_coordinate(const T* given) {
  const auto element = [this](std::int64_t place) {
    return order_ != nullptr ? order_[place] : place;
  };
  T* const sorted = memory_.take_large<T>(std::max<std::int64_t>(size_, 1));
  for (std::int64_t place = 0; place < size_; ++place) sorted[place] = given[element(place)];
  const auto told = [&](const T* at) {
    return number_text(*at) + " at position " + std::to_string(element(at - sorted));
  };
  if constexpr (std::is_floating_point_v<T>) {
    const T* const bad =
        std::find_if(sorted, sorted + size_, [](T t) { return !std::isfinite(t); });
    if (bad != sorted + size_) fail("on holds " + told(bad) + ", but must be finite");
  }
  for (std::size_t run = 0; run + 1 < runs_.size(); ++run) {
    const T* const end = sorted + runs_[run + 1];
    if (const T* fall = std::is_sorted_until<const T*>(sorted + runs_[run], end); fall != end) {
      fail("on falls from " + told(fall - 1) + " to " + told(fall) +
           ", but must never decrease within a series: sort the data by it");
    }
  }
  return sorted;
}

}  // namespace axisfold::core

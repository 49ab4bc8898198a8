#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstring>
#include <optional>

#include "axisfold/dtype.hpp"
#include "axisfold/view.hpp"

namespace axisfold {

/// An optional view that may also be given a number, such as `2.5` or `mean(x)`. It keeps that
/// number, which would otherwise be gone by the time of the call. A variable is viewed, not copied.
class ViewOrNumber : public std::optional<View> {
 public:
  using std::optional<View>::optional;
  // Not defaulted, so that an empty one does not spend a small call's time on zeroing a view.
  ViewOrNumber() noexcept {}
  ViewOrNumber(const std::optional<View>& view) : std::optional<View>(view) {}
  template <detail::Element T>
  ViewOrNumber(T&& number) {  // NOLINT(bugprone-forwarding-reference-overload): rvalues alone
    keep(&number, dtype_of<T>());
  }
  ViewOrNumber(const ViewOrNumber& other) : std::optional<View>(other) { copy_number(other); }
  ViewOrNumber& operator=(const ViewOrNumber& other) {
    if (this == &other) return *this;
    std::optional<View>::operator=(other);
    copy_number(other);
    return *this;
  }
  ~ViewOrNumber() = default;

 private:
  void keep(const void* number, DType dtype) {
    std::memcpy(number_.data(), number, static_cast<std::size_t>(size_of(dtype)));
    emplace(number_.data(), dtype, Dims());
  }

  /// A view of another's number must not outlive it.
  void copy_number(const ViewOrNumber& other) {
    if (other.has_value() && other->data() == other.number_.data()) {
      keep(other->data(), other->dtype());
    }
  }

  alignas(std::complex<double>) std::array<std::byte, sizeof(std::complex<double>)> number_;
};

}  // namespace axisfold

#pragma once

// An extent says which elements each output covers. Every reduction takes one as `over`, and each
// output is then what the plain call gives for the elements of its extent.

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "axisfold/bound.hpp"
#include "axisfold/export.hpp"
#include "axisfold/view.hpp"

namespace axisfold {

namespace detail {
struct Encoded;
}

/// The elements that share their keys. The output's axis of groups stands where the first reduced
/// axis stood. The value is immutable, so copies are cheap and several threads may use it at once.
class AXISFOLD_API Groups {
 public:
  /// Each key holds real numbers, and has the sizes of the reduced axes, in the order in which
  /// those are listed. The groups are the combinations that occur, in sorted order. An element with
  /// a NaN key is in none.
  static Groups from_keys(std::initializer_list<View> keys);
  explicit Groups(const View& key) : Groups(from_keys({key})) {}
  /// Copies `codes`: integers in that shape, of which a negative one is in no group. `count` is by
  /// default the largest code plus one.
  static Groups from_codes(const View& codes, std::optional<std::int64_t> count = std::nullopt);

  // There is no move, so that no value is ever empty.
  Groups(const Groups&) = default;
  Groups& operator=(const Groups&) = default;
  ~Groups() = default;

  /// The number of groups, with the empty ones.
  [[nodiscard]] std::int64_t size() const;
  /// Each element's group, as int64.
  [[nodiscard]] const View& codes() const;
  /// For each key, its value in each group. None if it was made from codes.
  [[nodiscard]] std::span<const View> keys() const;

  /// For the library's own use.
  [[nodiscard]] const detail::Encoded& encoded() const { return *encoded_; }

 private:
  explicit Groups(std::shared_ptr<const detail::Encoded> encoded);

  std::shared_ptr<const detail::Encoded> encoded_;
};

/// Which ends of a window belong to it, as in pandas.
enum class Closed : std::uint8_t { right, left, both, neither };

// The other extents move along one axis, and the output has the input's shape. `on` is a coordinate
// along it that never decreases. With `by`, an element sees only those of its own group, within
// which `on` must rise. An element in no group has a short output.

/// The `size` elements that end at each output, or with `on`, that span of the coordinate.
struct Window {
  Bound size = 0;
  /// An output is short with fewer elements that are selected and not NaN. By default that is
  /// `size`, or 1 for a span.
  std::optional<std::int64_t> min_count = std::nullopt;
  bool center = false;  ///< Output i then covers the elements up to i + (size - 1) / 2.
  Closed closed = Closed::right;
  std::optional<View> on = std::nullopt;
  std::optional<Groups> by = std::nullopt;
  /// In place of `size`, for a window over up to four axes: its size along each, in the order in
  /// which they are listed. It then takes no `on` and no `by`.
  std::vector<std::int64_t> sizes = {};
};

/// Everything up to each output, or from it on.
struct Prefix {
  std::int64_t min_count = 1;  ///< As for a window.
  bool reverse = false;
  std::optional<Groups> by = std::nullopt;
};

/// Everything up to each output, weighted by its age, as in pandas' `ewm`. It takes one of `alpha`,
/// `span` and `halflife`, and with `on` the last, in its units. It serves sums, means and
/// variances.
struct Decay {
  std::optional<double> alpha = std::nullopt;
  std::optional<double> span = std::nullopt;
  std::optional<double> halflife = std::nullopt;
  bool adjust = true;
  std::int64_t min_count = 1;
  std::optional<View> on = std::nullopt;
  std::optional<Groups> by = std::nullopt;
};

/// With none, each output covers the reduced axes whole.
using Over = std::variant<std::monostate, Groups, Window, Prefix, Decay>;

}  // namespace axisfold

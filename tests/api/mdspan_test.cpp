// Views of the standard's `mdspan`. It exits with 0 if each finds its elements where the span does.
//
// GCC 12 has no <mdspan>, so mdspan_test.sh builds this with Clang and libc++. GoogleTest and the
// engine are built for another standard library, and are left out.

#include <array>
#include <cstddef>
#include <cstdio>
#include <mdspan>
#include <source_location>
#include <type_traits>
#include <vector>

#include "axisfold/values.hpp"
#include "axisfold/view.hpp"

namespace {

using axisfold::Dims, axisfold::MutableView, axisfold::View;
using Extents = std::dextents<std::size_t, 3>;

int failures = 0;

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::printf("line %u failed\n", where.line());
  ++failures;
}

template <class Span>
bool finds_every_element(const Span& span) {
  const View view = span;
  bool holds = view.dtype() == axisfold::dtype_of<typename Span::value_type>() &&
               view.shape() == Dims{span.extent(0), span.extent(1), span.extent(2)};
  const Dims& strides = view.byte_strides();
  for (std::size_t i = 0; i < span.extent(0); ++i) {
    for (std::size_t j = 0; j < span.extent(1); ++j) {
      for (std::size_t k = 0; k < span.extent(2); ++k) {
        const std::size_t offset = i * strides[0] + j * strides[1] + k * strides[2];
        holds &= static_cast<const void*>(static_cast<const std::byte*>(view.data()) + offset) ==
                 &span[i, j, k];
      }
    }
  }
  return holds;
}

bool is_refused(const auto&... arguments) try {
  static_cast<void>(View(arguments...));
  return false;
} catch (const axisfold::Error&) {
  return true;
}

/// Starts 5 elements past the handle.
struct ShiftedLayout {
  template <class Sizes>
  struct mapping : std::layout_right::mapping<Sizes> {
    using Base = std::layout_right::mapping<Sizes>;
    using Base::Base;
    using layout_type = ShiftedLayout;
    std::size_t operator()(auto... index) const { return Base::operator()(index...) + 5; }
  };
};

struct TiledLayout {
  template <class Sizes>
  struct mapping : std::layout_right::mapping<Sizes> {
    static constexpr bool is_always_strided() { return false; }
  };
};

struct EverySecond : std::default_accessor<float> {
  static float& access(float* data, std::size_t offset) { return data[2 * offset]; }
};

struct Doubled : std::default_accessor<float> {
  using reference = float;
  static float access(const float* data, std::size_t offset) { return 2 * data[offset]; }
};

template <class Layout, class Accessor = std::default_accessor<float>>
using Span = std::mdspan<float, Extents, Layout, Accessor>;

static_assert(std::is_convertible_v<Span<std::layout_left>, MutableView>);
static_assert(!std::is_convertible_v<std::mdspan<const float, Extents>, MutableView>);
static_assert(!std::is_convertible_v<Span<TiledLayout>, View>);
static_assert(!std::is_convertible_v<Span<std::layout_right, Doubled>, View>);
static_assert(std::is_same_v<axisfold::detail::SpreadOf<Span<std::layout_left>>, float>);

}  // namespace

int main() try {
  std::vector<float> memory(200);
  float* const data = memory.data();
  const Extents sizes(2, 3, 4);
  expect(finds_every_element(Span<std::layout_right>(data, sizes)));
  expect(finds_every_element(Span<std::layout_left>(data, sizes)));
  expect(finds_every_element(Span<std::layout_stride>(data, {sizes, std::array{2, 40, 7}})));
  expect(finds_every_element(Span<ShiftedLayout>(data, sizes)));
  expect(finds_every_element(Span<std::layout_right>(nullptr, Extents(2, 0, 4))));
  expect(finds_every_element(std::mdspan<const float, std::extents<unsigned, 4, 1, 3>>(data)));

  const MutableView scalar = std::mdspan<float, std::extents<int>>(data + 3);
  expect(scalar.rank() == 0 && scalar.data() == data + 3);

  expect(is_refused(Span<std::layout_right, EverySecond>(data, sizes)));

  const Span<std::layout_left> columns(data, sizes);
  expect(View(columns, {2, 3, 1, 4}).byte_strides() == Dims{4, 8, 0, 24});
  expect(is_refused(columns, Dims{6, 4}) && is_refused(columns, Dims{24}));
  expect(View(Span<std::layout_right>(data, sizes), {6, 4}).byte_strides() == Dims{16, 4});
  return failures;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

// The states of columns that lie in pieces and have nulls. The engine takes a byte for each row of
// a mask, so the nulls of a few rows at a time are spelled out, and read back from cache.

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "api/aligned.hpp"
#include "api/state.hpp"
#include "api/threads.hpp"
#include "bindings.hpp"
#include "call.hpp"
#include "core/checks.hpp"
#include "release.hpp"

namespace axisfold::python {
namespace {

using std::int64_t, std::uint8_t;

/// The most rows in a stretch. Their mask fits in L2, and reading them takes far longer than
/// planning their reduction.
constexpr int64_t kStretchRows = int64_t{1} << 17;

/// As `Marks` in _inputs/columns.py. Pieces that NaN marks only come to operators that skip it.
enum class Marks : uint8_t { none, present_bits, missing_bytes, nan };

/// The rows of one piece that one task reduces.
struct Stretch {
  std::size_t column;
  const Call* piece;
  int64_t first;  ///< In the piece.
  int64_t rows;
  int64_t start;  ///< In the column.
  Marks marks;
  const uint8_t* nulls;
  int64_t first_mark;
};

/// The engine takes any byte but 0 as true, so each bit can stay where it is in a byte of its own.
void spread_bits(const uint8_t* bits, int64_t bytes, uint8_t* mask) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < bytes; ++i) {
    const std::uint64_t eight = bits[i] * 0x0101010101010101U & 0x8040201008040201U;
    std::memcpy(mask + 8 * i, &eight, 8);
  }
}

void negate(const uint8_t* missing, int64_t rows, uint8_t* mask) {
  using Bytes = uint8_t __attribute__((vector_size(16)));
  constexpr int64_t kLanes = sizeof(Bytes);
  int64_t i = 0;
#pragma GCC unroll 4
  for (; i + kLanes <= rows; i += kLanes) {
    Bytes flags;
    std::memcpy(&flags, missing + i, kLanes);
    const auto present = flags == 0;
    std::memcpy(mask + i, &present, kLanes);
  }
  for (; i < rows; ++i) mask[i] = missing[i] == 0 ? 1 : 0;
}

/// `scratch` has a byte for each row and 16 more, since whole bytes of a bitmap are spread.
View spell_out(const Stretch& stretch, uint8_t* scratch) {
  if (stretch.marks == Marks::missing_bytes) {
    negate(stretch.nulls + stretch.first_mark, stretch.rows, scratch);
    return {scratch, DType::boolean, {stretch.rows}};
  }
  const int64_t skipped = stretch.first_mark % 8;
  spread_bits(stretch.nulls + stretch.first_mark / 8, (skipped + stretch.rows + 7) / 8, scratch);
  return {scratch + skipped, DType::boolean, {stretch.rows}};
}

api::State stretch_state(const Stretch& stretch, int64_t column_rows) {
  const View& whole = stretch.piece->x();
  const View values = api::with_layout(whole, {stretch.rows}, whole.byte_strides(),
                                       stretch.first * whole.byte_strides()[0]);
  const core::Placement placement{{column_rows}, {stretch.start}};
  core::Request request = stretch.piece->request;
  request.tensors.inputs[core::Role::x] = &values;
  request.placement = &placement;
  if (stretch.marks == Marks::none) return api::State(core::Problem(request));
  const auto scratch = std::make_unique_for_overwrite<uint8_t[]>(stretch.rows + 16);
  const View mask = spell_out(stretch, scratch.get());
  request.tensors.inputs[core::Role::where] = &mask;
  return api::State(core::Problem(request));
}

const uint8_t* checked_nulls(nb::handle array, Marks marks, int64_t end) {
  if (marks == Marks::none) return nullptr;
  const View nulls = input_view("the nulls", array);
  const int64_t bytes = marks == Marks::present_bits ? (end + 7) / 8 : end;
  const bool is_dense = nulls.rank() == 1 && (nulls.size() == 1 || nulls.byte_strides()[0] == 1);
  if (!is_dense || nulls.size() < bytes) core::fail("the nulls of a column do not cover its rows");
  return static_cast<const uint8_t*>(nulls.data());
}

/// Each column is a list of `Piece`s that are real, have one axis, and hold `rows` between them.
std::vector<api::State> states_of_columns(std::string_view name, const nb::list& columns,
                                          int64_t rows, nb::handle dtype, double correction,
                                          nb::handle extras) {
  std::deque<Call> calls;
  std::vector<Stretch> stretches;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    int64_t start = 0;
    for (const nb::handle piece : columns[column]) {
      Call& call = calls.emplace_back(name, piece[0], Axes(0), true, correction, extras);
      call.request.destination = core::Destination::state;
      call.request.result = call.result_type(0, dtype).dtype;
      const int64_t length = call.x().size();
      const auto given = static_cast<Marks>(nb::cast<int>(piece[1]));
      const Marks marks = given == Marks::nan ? Marks::none : given;
      const auto first_mark = nb::cast<int64_t>(piece[3]);
      const uint8_t* nulls = checked_nulls(piece[2], marks, first_mark + length);
      const int64_t count = (length + kStretchRows - 1) / kStretchRows;
      for (int64_t i = 0; i < count; ++i) {
        const int64_t first = length * i / count;
        const int64_t end = length * (i + 1) / count;
        stretches.push_back(
            {column, &call, first, end - first, start + first, marks, nulls, first_mark + first});
      }
      start += length;
    }
  }

  const ReleaseIfLarge release(rows * static_cast<int64_t>(columns.size()));
  std::vector<std::optional<api::State>> parts(stretches.size());
  const int64_t count = std::ssize(stretches);
  const int64_t bytes = rows * size_of(calls.front().x().dtype());
  api::for_each_item(count,
                     std::max<int64_t>(bytes * static_cast<int64_t>(columns.size()) / count, 1),
                     [&](int64_t i) { parts[i].emplace(stretch_state(stretches[i], rows)); });
  std::vector<api::State> totals;
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    api::State& part = *parts[i];  // NOLINT(*-optional-access): all have been made.
    if (stretches[i].column == totals.size()) {
      totals.push_back(std::move(part));
    } else {
      totals.back().merge(part);
    }
  }
  return totals;
}

}  // namespace

void bind_columns(nb::module_& module) {
  using namespace nb::literals;
  module.def("states_of_columns", states_of_columns, "name"_a, "columns"_a, "rows"_a, "dtype"_a,
             "correction"_a, "extras"_a);
}

}  // namespace axisfold::python

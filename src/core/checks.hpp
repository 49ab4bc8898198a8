#pragma once

// The checks that the public functions share. `name` is how the message calls the argument.

#include <cstdint>
#include <string>
#include <string_view>

#include "axisfold/bound.hpp"
#include "axisfold/view.hpp"
#include "core/fuse.hpp"

namespace axisfold::core {

[[noreturn]] void fail(const std::string& message, Error::Kind kind = Error::Kind::value);
[[noreturn]] void fail_dtype(std::string_view name, DType found, std::string_view wanted);
/// As in "window is 0, but must be at least 1", where `rule` is all that follows "must".
[[noreturn]] void fail_number(std::string_view name, const Bound& value, std::string_view rule);

/// As Python prints a tuple: "(2, 3)", "(4,)".
std::string to_text(const Dims& dims);
/// The shortest text that reads back as `value`.
std::string to_text(const Bound& value);

/// Throws for a negative size, and for a count that overflows.
std::int64_t element_count(const Dims& shape);
/// Whether its elements follow each other without gaps. The strides of size 1 do not matter.
bool is_row_major(const View& view);

/// The index of the element that comes `flat`th in row-major order.
Dims unravel(std::int64_t flat, const Dims& shape);

void check_shape(std::string_view name, const Dims& found, const Dims& wanted);
void check_real(std::string_view name, DType dtype);
void check_float(std::string_view name, DType dtype);
void check_correction(double correction);
/// A tensor with elements has data.
void check_input(std::string_view name, const View& input);
/// The output has data and `shape`, and no two of its elements share a byte.
void check_output(std::string_view name, const MutableView& output, const Dims& shape);

/// Refuses views that may share a byte. Views that interleave, like two columns, pass.
template <class Void>
void check_apart(std::string_view name, const MutableView& output, std::string_view other_name,
                 const detail::BasicView<Void>& other);

}  // namespace axisfold::core

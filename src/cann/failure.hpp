#pragma once

// How a failure travels: thrown where it is found, and turned into a status code and a message for
// `aclGetRecentErrMsg` at the C boundary.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "axisfold/dims.hpp"

namespace axisfold::cann {

/// One piece of a message.
class Text {
 public:
  Text(const char* words);
  Text(std::string words);
  Text(std::signed_integral auto number) : Text(std::to_string(number)) {}
  Text(std::unsigned_integral auto number) : Text(std::to_string(number)) {}
  Text(double number);
  Text(const void* address);
  Text(const Dims& dims);

  [[nodiscard]] const std::string& str() const { return text_; }

 private:
  std::string text_;
};

using Message = std::initializer_list<Text>;

/// The failures that code shared by aclnn, aclblas and the runtime can find.
enum class Fault { null_pointer, invalid, no_kernel, no_memory, internal };

/// What one interface returns for each `Fault`.
struct StatusCodes {
  int null_pointer;
  int invalid;
  int no_kernel;
  int no_memory;
  int internal;
};

[[noreturn]] void fail(Fault fault, Message message);
/// For a case to which the interface gives a code of its own.
[[noreturn]] void fail(int status, Message message);
/// Fails with `Fault::invalid`.
[[noreturn]] void refuse(Message message);
/// Fails with `Fault::null_pointer` if the argument `name` is null.
void require(const void* pointer, const char* name);

/// Inside a handler: records the exception's message for this thread, and returns its status.
int report_current_exception(const char* function, const StatusCodes& codes) noexcept;

/// The message that was last recorded, once. It lasts until the next call of this function.
const char* take_recent_message() noexcept;

/// Runs the body of the C function named `function`. Success is 0 in every interface.
template <class Body>
int guard(const char* function, const StatusCodes& codes, const Body& body) noexcept {
  try {
    body();
    return 0;
  } catch (...) {
    return report_current_exception(function, codes);
  }
}

}  // namespace axisfold::cann

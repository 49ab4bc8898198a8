#include "cann/failure.hpp"

#include <array>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <utility>

#include "ascend/tiling/platform.hpp"
#include "axisfold/error.hpp"
#include "cann/surroundings.hpp"

namespace axisfold::cann {
namespace {

struct Failure : std::runtime_error {
  Failure(const std::string& message, Fault fault, int status)
      : std::runtime_error(message), fault(fault), status(status) {}

  Fault fault;
  int status;  // Overrides `fault` unless it is 0.
};

// Of fixed size, so that running out of memory can be reported too.
using MessageBuffer = std::array<char, 1024>;
thread_local MessageBuffer unread_message;

std::string join(Message message) {
  std::string joined;
  for (const Text& piece : message) joined += piece.str();
  return joined;
}

int status_of(Fault fault, const StatusCodes& codes) {
  switch (fault) {
    case Fault::null_pointer:
      return codes.null_pointer;
    case Fault::invalid:
      return codes.invalid;
    case Fault::no_kernel:
      return codes.no_kernel;
    case Fault::no_memory:
      return codes.no_memory;
    case Fault::internal:
      break;
  }
  return codes.internal;
}

}  // namespace

Text::Text(const char* words) : text_(words) {}

Text::Text(std::string words) : text_(std::move(words)) {}

Text::Text(double number) : text_(32, '\0') {
  text_.resize(std::snprintf(text_.data(), text_.size(), "%.7g", number));
}

Text::Text(const void* address) : text_(32, '\0') {
  text_.resize(std::snprintf(text_.data(), text_.size(), "%p", address));
}

Text::Text(const Dims& dims) : text_("[") {
  for (int i = 0; i < dims.size(); ++i) {
    if (i > 0) text_ += ", ";
    text_ += std::to_string(dims[i]);
  }
  text_ += ']';
}

void fail(Fault fault, Message message) { throw Failure(join(message), fault, 0); }

void fail(int status, Message message) { throw Failure(join(message), Fault::invalid, status); }

void refuse(Message message) { fail(Fault::invalid, message); }

void require(const void* pointer, const char* name) {
  if (pointer == nullptr) fail(Fault::null_pointer, {name, " is null"});
}

int report_current_exception(const char* function, const StatusCodes& codes) noexcept {
  const auto report = [function](int status, const char* reason, const char* advice = "") {
    std::snprintf(unread_message.data(), unread_message.size(), "%s: %s%s", function, reason,
                  advice);
    return status;
  };
  try {
    throw;
  } catch (const Failure& failure) {
    const int status = failure.status != 0 ? failure.status : status_of(failure.fault, codes);
    return report(status, failure.what());
  } catch (const ascend::NoKernel& lack) {
    return report(codes.no_kernel, lack.what(), advice_without_kernel());
  } catch (const Error& error) {
    return report(codes.invalid, error.what());
  } catch (const std::bad_alloc&) {
    return report(codes.no_memory, "out of memory");
  } catch (const std::exception& error) {
    return report(codes.internal, error.what());
  } catch (...) {
    return report(codes.internal, "unknown exception");
  }
}

const char* take_recent_message() noexcept {
  thread_local MessageBuffer delivered;
  if (unread_message[0] == '\0') return nullptr;
  delivered = unread_message;
  unread_message[0] = '\0';
  return delivered.data();
}

}  // namespace axisfold::cann

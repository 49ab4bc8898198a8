#pragma once

// The objects that clients hold. A handle is a serial number, not an address, so one that is stale,
// made up or of the wrong kind is recognised without being followed, and never names a newer
// object.

#include <memory>

#include "cann/failure.hpp"

namespace axisfold::cann {

/// Base of whatever a handle names. A derived class gives its public name as `kTypeName`.
class Object {
 public:
  virtual ~Object() = default;
};

/// Keeps `object` until `close_handle`, or until the library is unloaded.
void* open_handle(std::shared_ptr<Object> object);
void close_handle(const void* handle);
/// Null unless `handle` is open.
std::shared_ptr<Object> find_object(const void* handle);

/// The object behind the argument `name`. Fails with `if_stale` unless that is a live `T`.
template <class T, class Status = Fault>
std::shared_ptr<T> resolve(const void* handle, const char* name, Status if_stale = Fault::invalid) {
  require(handle, name);
  std::shared_ptr<T> object = std::dynamic_pointer_cast<T>(find_object(handle));
  if (!object) fail(if_stale, {name, " = ", handle, " is not a live ", T::kTypeName});
  return object;
}

}  // namespace axisfold::cann

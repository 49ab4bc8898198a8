#pragma once

/// Marks a symbol of the public interface. Everything else in the library is hidden.
#ifndef AXISFOLD_API
#define AXISFOLD_API __attribute__((visibility("default")))
#endif

// SPDX-License-Identifier: GPL-2.0-only
// A value or an error, and TRY to pass the error on or move the value out:
//
//	Result<u32> twice(Source &source) { return 2 * TRY(source.read()); }
#pragma once

#include <optional>
#include <rpcrdma/base/types.hpp>
#include <rpcrdma/layout.h>
#include <utility>

namespace rpcrdma {

// Holds any negative errno; those that we produce have names.
enum class Errno : int {
	address_unavailable = -LAYOUT_EADDRNOTAVAIL,
	again = -LAYOUT_EAGAIN,
	host_unreachable = -LAYOUT_EHOSTUNREACH,
	in_progress = -LAYOUT_EINPROGRESS,
	invalid = -LAYOUT_EINVAL,
	io = -LAYOUT_EIO,
	no_buffers = -LAYOUT_ENOBUFS,
	no_entry = -LAYOUT_ENOENT,
	no_memory = -LAYOUT_ENOMEM,
	no_slot = -LAYOUT_EBADSLT,
	not_connected = -LAYOUT_ENOTCONN,
	not_supported = -LAYOUT_EOPNOTSUPP,
	protocol = -LAYOUT_EPROTO,
	refused = -LAYOUT_ECONNREFUSED,
	remote_io = -LAYOUT_EREMOTEIO,
	timed_out = -LAYOUT_ETIMEDOUT,
	too_large = -LAYOUT_EMSGSIZE,
	too_many = -LAYOUT_E2BIG,
	unreachable = -LAYOUT_ENETUNREACH,
};

struct Done {};

template <class T = Done, class E = Errno>
class [[nodiscard]] Result {
public:
	constexpr Result(const T &value) : value_(value) {}
	constexpr Result(T &&value) : value_(std::move(value)) {}
	constexpr Result(const E &error) : error_(error) {}

	constexpr explicit operator bool() const { return value_.has_value(); }
	// NOLINTBEGIN(bugprone-unchecked-optional-access): the caller checks
	constexpr T &operator*() { return *value_; }
	constexpr const T &operator*() const { return *value_; }
	// NOLINTEND(bugprone-unchecked-optional-access)
	constexpr const T *operator->() const { return &**this; }
	constexpr T value_or(const T &otherwise) const { return value_.value_or(otherwise); }
	constexpr const E &error() const { return error_; }

private:
	std::optional<T> value_;
	E error_{};
};

#define TRY(expression)                        \
	({                                     \
		auto &&tried_ = (expression);  \
		if (!tried_) [[unlikely]]      \
			return tried_.error(); \
		std::move(*tried_);            \
	})

constexpr Result<> from_errno(int code)
{
	return code == 0 ? Result<>(Done{}) : Result<>(Errno(code));
}

template <class T>
constexpr int to_errno(const Result<T> &result)
{
	return result ? 0 : int(result.error());
}

// For an entry point that returns its value through a parameter.
template <class T>
constexpr int to_errno(const Result<T> &result, T &value)
{
	value = result.value_or({});
	return to_errno(result);
}

} // namespace rpcrdma

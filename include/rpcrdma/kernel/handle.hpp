// SPDX-License-Identifier: GPL-2.0-only
// How each language holds an object of the other.
#pragma once

#include <rpcrdma/base/types.hpp>
#include <rpcrdma/kernel/check.hpp>

// C holds one of our objects by one of these empty bases, and an entry point casts it back.
struct rpcrdma_client {};
struct rpcrdma_connection {};
struct rpcrdma_journal {};
struct rpcrdma_listener {};
struct rpcrdma_paths {};
struct rpcrdma_request {};
struct rpcrdma_sender {};
struct rpcrdma_server {};

namespace rpcrdma {

// Owns an object of the kernel. Destroying one sleeps, so it is an explicit step that the
// destructor only checks.
template <class T, void (*destroyer)(T *)>
class Handle : Pinned {
public:
	~Handle() { check(!raw_); }

	explicit operator bool() const { return raw_ != nullptr; }
	T *raw() const { return raw_; }

	// The pointer stays until the end, since event handlers run and use it until then.
	void destroy()
	{
		if (raw_)
			destroyer(raw_);
		raw_ = nullptr;
	}

protected:
	T *raw_ = nullptr;
};

} // namespace rpcrdma

// SPDX-License-Identifier: GPL-2.0-only
// Objects that several owners share.
#pragma once

#include <rpcrdma/base/types.hpp>
#include <rpcrdma/base/unique.hpp>
#include <rpcrdma/shim/sync.h>

namespace rpcrdma {

// It starts with the reference of whoever made the object.
class RefCount : Pinned {
public:
	void get() { shim_refcount_get(&count_); }
	// Returns true for the last reference.
	[[nodiscard]] bool put() { return shim_refcount_put(&count_); }

private:
	u32 count_ = 1;
};

struct Put {
	static void dispose(auto *object) { object->put(); }
};

template <class T>
using Ref = Unique<T, Put>;

template <class T>
Ref<T> share(T &object)
{
	object.get();
	return Ref<T>(&object);
}

} // namespace rpcrdma

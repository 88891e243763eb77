// SPDX-License-Identifier: GPL-2.0-only
// A pointer that moves, and that gives its object to Disposer::dispose() when it ends. Owned<T>,
// Ref<T> and Pooled<T> are its three kinds.
#pragma once

#include <utility>

namespace rpcrdma {

template <class T, class Disposer>
class [[nodiscard]] Unique {
public:
	Unique() = default;
	explicit Unique(T *object) : object_(object) {}
	Unique(Unique &&other) noexcept : object_(other.leak()) {}
	~Unique() { reset(); }

	Unique &operator=(Unique &&other) noexcept
	{
		reset(other.leak());
		return *this;
	}

	explicit operator bool() const { return object_ != nullptr; }
	T &operator*() const { return *object_; }
	T *operator->() const { return object_; }

	// Hands the object to a list, a queue or the kernel, which must dispose of it.
	T *leak() { return std::exchange(object_, nullptr); }

	void reset(T *next = nullptr)
	{
		if (T *previous = std::exchange(object_, next))
			Disposer::dispose(previous);
	}

private:
	T *object_ = nullptr;
};

} // namespace rpcrdma

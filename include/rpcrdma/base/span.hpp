// SPDX-License-Identifier: GPL-2.0-only
// Views of contiguous elements, and a vector that needs no allocator.
#pragma once

#include <concepts>
#include <rpcrdma/base/types.hpp>

namespace rpcrdma {

template <class T>
class Span {
public:
	constexpr Span() = default;
	constexpr Span(T *data, u32 size) : data_(data), size_(size) {}

	template <u32 size>
	constexpr Span(T (&array)[size]) : Span(array, size)
	{
	}

	template <class Mutable>
		requires std::same_as<const Mutable, T>
	constexpr Span(Span<Mutable> other) : Span(other.data(), other.size())
	{
	}

	constexpr T *data() const { return data_; }
	constexpr u32 size() const { return size_; }
	constexpr bool empty() const { return size_ == 0; }
	constexpr T *begin() const { return data_; }
	constexpr T *end() const { return data_ + size_; }
	constexpr T &operator[](u32 index) const { return data_[index]; }

	// Slices stop at the end, so that no arithmetic can lead outside the view.
	constexpr Span first(u32 count) const { return {data_, min(count, size_)}; }
	constexpr Span slice(Range range) const { return after(range.offset).first(range.length); }

	constexpr Span after(u32 count) const
	{
		count = min(count, size_);
		return {data_ + count, size_ - count};
	}

private:
	T *data_ = nullptr;
	u32 size_ = 0;
};

using Bytes = Span<u8>;
using ConstBytes = Span<const u8>;

// Copies as much as both hold, and says how much that was.
inline u32 copy(Bytes to, ConstBytes from)
{
	const u32 length = min(to.size(), from.size());

	if (length != 0)
		__builtin_memcpy(to.data(), from.data(), length);
	return length;
}

template <class T, u32 capacity>
class BoundedVector {
public:
	// Returns false if the vector is full.
	constexpr bool push(const T &element)
	{
		if (size_ == capacity)
			return false;
		elements_[size_++] = element;
		return true;
	}

	constexpr void clear() { size_ = 0; }
	constexpr u32 size() const { return size_; }
	constexpr bool empty() const { return size_ == 0; }
	constexpr T *begin() { return elements_; }
	constexpr T *end() { return elements_ + size_; }
	constexpr const T *begin() const { return elements_; }
	constexpr const T *end() const { return elements_ + size_; }
	constexpr T &operator[](u32 index) { return elements_[index]; }
	constexpr const T &operator[](u32 index) const { return elements_[index]; }
	constexpr operator Span<const T>() const { return {elements_, size_}; }

private:
	u32 size_ = 0;
	T elements_[capacity]{};
};

} // namespace rpcrdma

// SPDX-License-Identifier: GPL-2.0-only
#include <rpcrdma/proto/compound.hpp>
#include <rpcrdma/proto/eligibility.hpp>
#include <rpcrdma/proto/header.hpp>

namespace rpcrdma {
namespace {

constexpr u32 op_write = 38;
constexpr u32 write_fixed_words = 7; // a stateid, an offset and a stable_how4

// The arguments of RFC 7531, 5662, 7863 and 8276. A digit stands for so many words, 'o' for an
// opaque, and 'a' for an array of words. What follows '?' is there only after a word that is true.
constexpr struct {
	u32 operation;
	const char *arguments;
} formats[] = {
	{3, "1"},	 // ACCESS
	{4, "5"},	 // CLOSE
	{5, "3"},	 // COMMIT
	{8, "4"},	 // DELEGRETURN
	{9, "a"},	 // GETATTR
	{10, ""},	 // GETFH
	{11, "o"},	 // LINK
	{13, "7o"},	 // LOCKT
	{14, "55"},	 // LOCKU
	{15, "o"},	 // LOOKUP
	{16, ""},	 // LOOKUPP
	{17, "ao"},	 // NVERIFY
	{20, "5"},	 // OPEN_CONFIRM
	{21, "7"},	 // OPEN_DOWNGRADE
	{22, "o"},	 // PUTFH
	{23, ""},	 // PUTPUBFH
	{24, ""},	 // PUTROOTFH
	{25, "7"},	 // READ
	{26, "6a"},	 // READDIR
	{27, ""},	 // READLINK
	{28, "o"},	 // REMOVE
	{29, "oo"},	 // RENAME
	{30, "2"},	 // RENEW
	{31, ""},	 // RESTOREFH
	{32, ""},	 // SAVEFH
	{33, "o"},	 // SECINFO
	{34, "4ao"},	 // SETATTR
	{37, "ao"},	 // VERIFY
	{45, "4"},	 // FREE_STATEID
	{49, "9?2?31o"}, // LAYOUTCOMMIT
	{53, "8"},	 // SEQUENCE
	{59, "8"},	 // ALLOCATE
	{62, "8"},	 // DEALLOCATE
	{68, "7"},	 // READ_PLUS
	{69, "7"},	 // SEEK
	{71, "86"},	 // CLONE
	{72, "o"},	 // GETXATTR
	{73, "1oo"},	 // SETXATTR
	{74, "3"},	 // LISTXATTRS
	{75, "o"},	 // REMOVEXATTR
};

const char *format_of(u32 operation)
{
	for (const auto &row : formats) {
		if (row.operation == operation)
			return row.arguments;
	}
	return nullptr;
}

class Walk {
public:
	Walk(const WordSource &call, u32 head_length, u32 page_size)
		: call_(call), head_length_(head_length), page_size_(page_size)
	{
	}

	bool finds_misplaced_write()
	{
		if (!enter_compound())
			return false;
		for (u32 left = word(); left != 0 && !done(); left--) {
			const u32 operation = word();

			if (operation == op_write) {
				if (is_misplaced_write(at_ - word_size))
					return true;
				skip("7o");
			} else if (left == 1) {
				break;
			} else if (const char *format = format_of(operation)) {
				skip(format);
			} else {
				return rest_could_hold_one();
			}
		}
		return false;
	}

private:
	bool done() const { return at_ >= call_.length; }
	u32 word_at(u32 offset) const { return call_.word_at(call_.message, offset); }
	void advance(u64 bytes) { at_ = u32(min<u64>(at_ + bytes, call_.length)); }

	u32 word()
	{
		const u32 value = word_at(at_);

		advance(word_size);
		return value;
	}

	void skip(const char *format)
	{
		for (; *format != '\0'; format++) {
			if (*format == 'o')
				advance((u64(word()) + word_size - 1) / word_size * word_size);
			else if (*format == 'a')
				advance(u64(word()) * word_size);
			else if (*format == '?')
				format += word() == 0 ? 1 : 0;
			else
				advance(u64(*format - '0') * word_size);
		}
	}

	// RFC 5531 section 9, and RFC 2203 section 5.3. Stops at the number of operations.
	bool enter_compound()
	{
		constexpr u32 compound_procedure = 1;

		skip("3");
		if (word() != nfs::program || word() != 4 || word() != compound_procedure)
			return false;

		const u32 service = word() == rpcsec_gss ? word_at(gss_service_offset) : 0;
		skip(service == gss_integrity ? "o1o2o1" : "o1oo1");
		return service != gss_privacy;
	}

	// nfsd refuses a WRITE whose data the Call does not hold.
	bool is_misplaced_write(u32 start) const
	{
		const u32 data = start + (write_fixed_words + 2) * word_size;
		const u32 length = word_at(data - word_size);

		return data > head_length_ && (data - head_length_) % page_size_ != 0 &&
		       length != 0 && u64(data) + length <= call_.length;
	}

	// After an operation that we cannot step over, such as OPEN. Those carry no file data, so
	// it takes a real WRITE behind one, or data that looks like one, to be refused.
	bool rest_could_hold_one()
	{
		constexpr u32 file_sync = 2;

		for (; !done(); advance(word_size)) {
			if (word_at(at_) == op_write &&
			    word_at(at_ + write_fixed_words * word_size) <= file_sync &&
			    is_misplaced_write(at_))
				return true;
		}
		return false;
	}

	const WordSource &call_;
	u32 head_length_;
	u32 page_size_;
	u32 at_ = 0;
};

} // namespace

bool has_write_off_a_page(const WordSource &call, u32 head_length, u32 page_size)
{
	return Walk(call, head_length, page_size).finds_misplaced_write();
}

} // namespace rpcrdma

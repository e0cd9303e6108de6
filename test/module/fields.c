// SPDX-License-Identifier: GPL-2.0
/* A NIC's state and options by name: set from "key=value", printed as JSON. */
#include "testnic.h"

enum format { NUMBER, SIGNED, BOOLEAN, TEXT, TRUST, PRIORITY_SET, OBJECT_SET };

struct field {
	const char *name;
	enum format format;
	size_t offset, size, count;
};

#define ONE(name, format, member) \
	{ name, format, offsetof(struct nic, member), sizeof_field(struct nic, member), 1 }
#define LIST(name, member) \
	{ name, NUMBER, offsetof(struct nic, member), sizeof_field(struct nic, member[0]), \
	  sizeof_field(struct nic, member) / sizeof_field(struct nic, member[0]) }
#define QOS(prefix, qos) \
	LIST(prefix "prio_tc", qos.prio_tc), LIST(prefix "tsa", qos.tsa), LIST(prefix "bw", qos.bw), \
	ONE(prefix "pfc", PRIORITY_SET, qos.pfc), \
	ONE(prefix "roce_v1", SIGNED, qos.roce_v1), ONE(prefix "roce_v2", SIGNED, qos.roce_v2)
#define OPTION(name, format) ONE(#name, format, opt.name)

static const struct field state[] = {
	ONE("driver", TEXT, opt.driver),
	ONE("firmware", TEXT, opt.firmware),
	ONE("mode", NUMBER, hw.mode),
	ONE("willing", BOOLEAN, hw.willing),
	ONE("trust", TRUST, hw.trust_dscp),
	LIST("dscp", hw.dscp),
	QOS("", hw.qos),
	ONE("delay", NUMBER, hw.delay),
	LIST("maxrate", hw.maxrate),
	LIST("prio_buffer", hw.prio_buffer),
	LIST("buffer_size", hw.buffer_size),
	ONE("pause_autoneg", BOOLEAN, hw.pause_autoneg),
	ONE("pause_rx", BOOLEAN, hw.pause_rx),
	ONE("pause_tx", BOOLEAN, hw.pause_tx),
	ONE("fw_lldp", BOOLEAN, hw.fw_lldp),
	ONE("writes", NUMBER, writes),
	ONE("faults", NUMBER, faults),
	ONE("flaps", NUMBER, flaps),
	{}
};

static const struct field options[] = {
	QOS("peer_", peer),
	OPTION(speed, NUMBER), OPTION(flap_ms, NUMBER), OPTION(write_ms, NUMBER),
	OPTION(no_setter, OBJECT_SET), OPTION(no_getter, OBJECT_SET),
	OPTION(classes, NUMBER), OPTION(pfc_cap, NUMBER), OPTION(strict_bw, NUMBER),
	OPTION(delete_status, NUMBER), OPTION(plugged, BOOLEAN), OPTION(no_dscp, BOOLEAN),
	OPTION(late_faults, BOOLEAN), OPTION(busy, BOOLEAN), OPTION(mqprio, BOOLEAN),
	OPTION(host_buffers, BOOLEAN), OPTION(sriov_lag, BOOLEAN),
	{}
};

static const char *const object_names[OBJECTS] = {
	"dcbx", "ets", "pfc", "app", "maxrate", "buffer", "pause", "flags", "mtu",
};
static const char *const trust_names[] = { "pcp", "dscp" };

static const struct field *find_field(const struct field *field, const char *name)
{
	for (; field->name; field++)
		if (!strcmp(field->name, name))
			return field;
	return NULL;
}

/* Returns a member's bit in a set, or a negative number. */
static int parse_member(enum format format, const char *text)
{
	u8 priority;

	if (format == OBJECT_SET)
		return match_string(object_names, OBJECTS, text);
	return kstrtou8(text, 10, &priority) || priority >= PRIOS ? -EINVAL : priority;
}

static int parse(enum format format, char *text, s64 *value)
{
	bool on;

	switch (format) {
	case BOOLEAN:
		if (kstrtobool(text, &on))
			return -EINVAL;
		*value = on;
		return 0;
	case TRUST:
		*value = match_string(trust_names, ARRAY_SIZE(trust_names), text);
		return *value < 0 ? -EINVAL : 0;
	case PRIORITY_SET:
	case OBJECT_SET:
		for (*value = 0; text && *text;) {
			int bit = parse_member(format, strsep(&text, ","));

			if (bit < 0)
				return -EINVAL;
			*value |= BIT(bit);
		}
		return 0;
	default:
		return kstrtos64(text, 0, value);
	}
}

/* Values are copied by their low bytes: the lab's guests are little-endian. */
static int store(void *base, const struct field *field, size_t index, char *text)
{
	s64 value;

	if (index >= field->count || parse(field->format, text, &value))
		return -EINVAL;
	if (field->format == NUMBER && (u64)value > GENMASK_ULL(8 * field->size - 1, 0))
		return -ERANGE;
	memcpy(base + field->offset + index * field->size, &value, field->size);
	return 0;
}

/* Takes "key=value", "list=a,b,c" or "list.index=value". */
int nic_set_field(struct nic *nic, char *assignment)
{
	char *copy = kstrdup(assignment, GFP_KERNEL), *value = copy;
	const struct field *field;
	char *name, *suffix;
	int err = -EINVAL;
	u8 index = 0;

	if (!copy)
		return -ENOMEM;
	suffix = strsep(&value, "=");
	name = strsep(&suffix, ".");
	field = find_field(state, name) ?: find_field(options, name);
	if (!field || !value || (suffix && kstrtou8(suffix, 10, &index)))
		goto out;

	if (field->format == TEXT)
		err = strscpy((char *)nic + field->offset, value, field->size) < 0 ? -E2BIG : 0;
	else if (field->count == 1)
		err = store(nic, field, index, value);
	else
		for (err = 0; value && !err; index++)
			err = store(nic, field, index, strsep(&value, ","));
out:
	kfree(copy);
	return err;
}

static void print_text(struct seq_file *out, const char *text)
{
	seq_putc(out, '"');
	for (; *text; text++)
		seq_printf(out, *text < ' ' || *text == '"' || *text == '\\' ? "\\u%04x" : "%c", *text);
	seq_putc(out, '"');
}

static void print_value(struct seq_file *out, const struct field *field, const void *at)
{
	const char *comma = "";
	u64 value = 0;

	if (field->format == TEXT)
		return print_text(out, at);
	memcpy(&value, at, min(field->size, sizeof(value)));
	switch (field->format) {
	case BOOLEAN:
		seq_puts(out, value ? "true" : "false");
		break;
	case TRUST:
		print_text(out, trust_names[value]);
		break;
	case SIGNED:
		seq_printf(out, "%d", (int)value);
		break;
	case PRIORITY_SET:
		seq_putc(out, '[');
		for_each_prio(p) {
			if (value & BIT(p)) {
				seq_printf(out, "%s%d", comma, p);
				comma = ",";
			}
		}
		seq_putc(out, ']');
		break;
	default:
		seq_put_decimal_ull(out, "", value);
	}
}

void nic_print(struct seq_file *out, struct nic *nic)
{
	struct net_device *dev = nic->dev;

	seq_puts(out, "{\"name\":");
	print_text(out, dev->name);
	seq_printf(out, ",\"personality\":\"%s\",\"slot\":%u,\"bus\":\"%s\",\"mac\":\"%pM\"",
		   nic->personality->name, nic->slot, dev_name(nic->function), dev->perm_addr);
	seq_printf(out, ",\"mtu\":%u,\"up\":%s,\"carrier\":%s", dev->mtu,
		   netif_running(dev) ? "true" : "false", netif_carrier_ok(dev) ? "true" : "false");
	for (const struct field *field = state; field->name; field++) {
		seq_printf(out, ",\"%s\":%s", field->name, field->count > 1 ? "[" : "");
		for (size_t i = 0; i < field->count; i++) {
			if (i)
				seq_putc(out, ',');
			print_value(out, field, (void *)nic + field->offset + i * field->size);
		}
		if (field->count > 1)
			seq_putc(out, ']');
	}
	seq_puts(out, ",\"writes_to\":{");
	for (int i = 0; i < OBJECTS; i++)
		seq_printf(out, "%s\"%s\":%u", i ? "," : "", object_names[i], nic->writes_to[i]);
	seq_puts(out, "}}\n");
}

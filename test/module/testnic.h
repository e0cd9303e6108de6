/* SPDX-License-Identifier: GPL-2.0 */
/* A NIC that exists only to be configured, in the manner of a real driver. */
#ifndef TESTNIC_H
#define TESTNIC_H

#define pr_fmt(fmt) "testnic: " fmt

#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/seq_file.h>
#include <net/dcbnl.h>

#define PRIOS 8
#define DSCPS 64
#define BUFFER_MEMORY (2 << 20)
#define MAX_STATS 24
#define TEXT_LEN 32
#define NO_PRIORITY (-1)
#define ROCE_V2_PORT 4791

#define MODE_HOST_IEEE (DCB_CAP_DCBX_HOST | DCB_CAP_DCBX_VER_IEEE)
#define MODE_FIRMWARE_IEEE (DCB_CAP_DCBX_LLD_MANAGED | DCB_CAP_DCBX_VER_IEEE)

#define for_each_prio(i) for (int i = 0; i < PRIOS; i++)

/* What a setter or getter deals with. */
enum object {
	OBJ_DCBX, OBJ_ETS, OBJ_PFC, OBJ_APP, OBJ_MAXRATE, OBJ_BUFFER,
	OBJ_PAUSE, OBJ_FLAGS, OBJ_MTU, OBJECTS
};

/* What DCBX exchanges. */
struct qos {
	u8 prio_tc[PRIOS], tsa[PRIOS], bw[PRIOS];
	u8 pfc;
	int roce_v1, roce_v2;
};

/* What the port really does to traffic, whatever its driver reads back. */
struct hardware {
	struct qos qos;
	u8 mode;
	bool willing, trust_dscp, fw_lldp;
	u8 dscp[DSCPS];
	u16 delay;
	u64 maxrate[PRIOS];
	u8 prio_buffer[PRIOS];
	u32 buffer_size[PRIOS];
	bool pause_autoneg, pause_rx, pause_tx;
};

/* Variants of a NIC; docs/lab.md describes each. */
struct options {
	char driver[TEXT_LEN], firmware[TEXT_LEN];
	u32 speed, flap_ms, write_ms;
	u16 no_setter, no_getter; /* masks of enum object */
	u8 classes, pfc_cap, strict_bw, delete_status;
	bool plugged, no_dscp, late_faults, busy, mqprio, host_buffers, sriov_lag;
};

struct fault {
	u32 countdown; /* setter calls up to the failing one; 0 when disarmed */
	int error;
	bool forever;
};

struct nic {
	struct list_head list;
	struct net_device *dev;
	struct device *function; /* stands in for the PCI function */
	const struct personality *personality;
	struct dcbnl_rtnl_ops dcb_ops;
	void *private; /* the personality's */

	u32 slot;
	struct nic *pf;
	u32 vf_index, vfs;

	struct hardware hw;
	struct qos peer;
	struct options opt;
	u64 stats[MAX_STATS][PRIOS];

	u32 writes, writes_to[OBJECTS], faults, flaps;
	struct fault fault;

	struct net_device __rcu *far_end; /* a test NIC, or a lower netdev */
	bool flapping;
	struct delayed_work flap_end;
};

/* One driver's behaviour. All hooks run under RTNL; a missing one is absent from the NIC too. */
struct personality {
	const char *name, *driver, *vf_driver, *firmware;
	u32 max_mtu;
	bool mtu_reopens, vf_has_dcb;
	size_t private_size;

	/*
	 * Names of ethtool statistics, "%d" standing for each priority. If the
	 * first two have one, they are the pause frames received and sent.
	 */
	const char *stats[MAX_STATS];
	bool pfc_has_counters;
	u32 stats_following_pfc; /* mask of those listed for lossless priorities only */
	const char *flags[8];
	u32 fw_lldp_flag;

	/* Factory state, before options. */
	void (*init)(struct nic *nic);
	/* Options were applied at load (before is NULL), or changed later. */
	void (*sync)(struct nic *nic, const struct hardware *before);
	void (*firmware_reset)(struct nic *nic);
	/* What an APP write leaves behind when firmware fails it. */
	void (*app_failed)(struct nic *nic, struct dcb_app *app, bool add);

	u8 (*set_dcbx)(struct nic *nic, u8 mode);
	int (*get_ets)(struct nic *nic, struct ieee_ets *ets);
	int (*set_ets)(struct nic *nic, struct ieee_ets *ets);
	int (*get_pfc)(struct nic *nic, struct ieee_pfc *pfc);
	int (*set_pfc)(struct nic *nic, struct ieee_pfc *pfc);
	int (*set_app)(struct nic *nic, struct dcb_app *app);
	int (*del_app)(struct nic *nic, struct dcb_app *app);
	int (*set_maxrate)(struct nic *nic, struct ieee_maxrate *rate);
	int (*set_buffer)(struct nic *nic, struct dcbnl_buffer *buffer);
	int (*set_pause)(struct nic *nic, struct ethtool_pauseparam *pause);
	int (*set_fw_lldp)(struct nic *nic, bool on);
	bool reports_peer;
};

extern const struct personality generic_personality, nodcb_personality, mlx5_personality,
	ice_personality, bnxt_personality, qede_personality, mlx4_personality, hns3_personality;

/* main.c; callers hold nics_lock, which is taken before RTNL. */
extern struct list_head nics;
extern struct mutex nics_lock;
int nic_create(const char *name, int argc, char **argv);
void nic_destroy(struct nic *nic);
void nic_destroy_all(void);

/* control.c */
int control_init(void);
void control_exit(void);

/* fields.c */
int nic_set_field(struct nic *nic, char *assignment);
void nic_print(struct seq_file *out, struct nic *nic);

/* faults.c */
extern struct fault any_nic_fault;
int nic_begin_write(struct nic *nic, enum object object);

/* link.c */
extern const struct net_device_ops nic_netdev_ops;
extern struct notifier_block nic_notifier;
void nic_link_init(struct nic *nic);
void nic_update_carrier(struct nic *nic);
void nic_flap(struct nic *nic);
void nic_close_and_open(struct nic *nic);
int nic_cable(struct nic *nic, struct net_device *far_end);
void nic_uncable(struct nic *nic);

/* dcb.c */
void nic_install_dcb(struct nic *nic);
void qos_to_ets(const struct qos *qos, struct ieee_ets *ets);
void qos_from_ets(struct qos *qos, const struct ieee_ets *ets);
void qos_single_class(struct qos *qos);
int *qos_roce_priority(struct qos *qos, const struct dcb_app *app);
int ets_check_total(const struct ieee_ets *ets);
u8 ets_class_count(const struct ieee_ets *ets);
bool app_is_dscp(const struct dcb_app *app);
bool mode_is_host_single_version(u8 mode);
int nic_get_ets(struct nic *nic, struct ieee_ets *ets);
int nic_get_pfc(struct nic *nic, struct ieee_pfc *pfc);

/* ethtool.c */
extern const struct ethtool_ops nic_ethtool_ops;
int nic_set_stat(struct nic *nic, char *assignment);
int nic_store_pause(struct nic *nic, struct ethtool_pauseparam *pause);

#endif

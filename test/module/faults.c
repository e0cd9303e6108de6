// SPDX-License-Identifier: GPL-2.0
/* Counting, delaying and failing setter calls. */
#include "testnic.h"

#include <linux/delay.h>

/* Counts the calls to all NICs together. */
struct fault any_nic_fault;

static int fault_due(struct fault *fault)
{
	bool due = fault->countdown == 1;

	if (fault->countdown && !(due && fault->forever))
		fault->countdown--;
	return due ? -fault->error : 0;
}

/* Every setter starts here, and gives up on an error. */
int nic_begin_write(struct nic *nic, enum object object)
{
	int own = fault_due(&nic->fault), any = fault_due(&any_nic_fault);

	nic->writes++;
	nic->writes_to[object]++;
	if (nic->opt.write_ms)
		msleep(nic->opt.write_ms);
	if (own || any)
		nic->faults++;
	return own ?: any;
}

package rdma

import "testing"

func TestFitMTU(t *testing.T) {
	for _, c := range []struct {
		netdev, overhead int
		want             MTU
	}{
		{351, 96, 0}, {352, 96, 256}, {1119, 96, 512}, {1120, 96, 1024},
		{1500, 96, 1024}, {2143, 96, 1024}, {2144, 96, 2048},
		{4191, 96, 2048}, {4192, 96, 4096}, {9000, 96, 4096}, {4175, 80, 2048}, {4176, 80, 4096}, {4096, 0, 4096},
	} {
		if got := FitMTU(c.netdev, c.overhead); got != c.want {
			t.Errorf("FitMTU(%d, %d) = %d, want %d", c.netdev, c.overhead, got, c.want)
		}
	}
}

func TestNetdevRangeIsExactlyWhereAllDriversAgree(t *testing.T) {
	var valid []MTU
	for m := MTU(-1); m <= 2*MaxMTU; m++ {
		if m.Valid() {
			valid = append(valid, m)
		}
	}
	equal(t, []MTU{256, 512, 1024, 2048, 4096}, valid)
	for _, m := range valid {
		for netdev := range 1 << 16 {
			agree := FitMTU(netdev, Overhead) == m && FitMTU(netdev, 80) == m && FitMTU(netdev, 0) == m
			if inRange := m.LeastNetdevMTU() <= netdev && netdev <= m.GreatestNetdevMTU(); inRange != agree {
				t.Fatalf("MTU %d at %d: in range %v, drivers agree %v", m, netdev, inRange, agree)
			}
		}
	}
}

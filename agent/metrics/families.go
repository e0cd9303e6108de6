package metrics

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/roce-host/roce-host/internal/text"
)

// families has the metrics of one page, by name.
type families map[string]*dto.MetricFamily

// family declares a metric, and returns the function that adds a sample to it. The labels are in alphabetical order.
func (all families) family(name, help string, labels ...string) func(value float64, labelValues ...string) {
	family := &dto.MetricFamily{Name: new("roce_host_" + name), Help: &help, Type: dto.MetricType_GAUGE.Enum()}
	if strings.HasSuffix(name, "_total") {
		family.Type = dto.MetricType_COUNTER.Enum()
	}
	return func(value float64, labelValues ...string) {
		// The family's type says which of the two is written.
		sample := &dto.Metric{Gauge: &dto.Gauge{Value: &value}, Counter: &dto.Counter{Value: &value}}
		for i := range labels {
			// A netdev's name need not be UTF-8.
			sample.Label = append(sample.Label,
				&dto.LabelPair{Name: &labels[i], Value: new(text.Escape(labelValues[i]))})
		}
		family.Metric = append(family.Metric, sample)
		all[name] = family
	}
}

// text gives the page in Prometheus's format, in an order that stays the same from scrape to scrape.
func (all families) text() ([]byte, error) {
	byValue := func(a, b *dto.LabelPair) int { return strings.Compare(a.GetValue(), b.GetValue()) }
	var page bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(all)) {
		slices.SortFunc(all[name].Metric,
			func(a, b *dto.Metric) int { return slices.CompareFunc(a.Label, b.Label, byValue) })
		if _, err := expfmt.MetricFamilyToText(&page, all[name]); err != nil {
			return nil, err
		}
	}
	return page.Bytes(), nil
}

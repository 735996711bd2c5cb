package watch

import (
	"reflect"
	"slices"
	"strings"
)

// Hidden stands for a text that may quote a row.
const Hidden = "(hidden from the read-only token)"

// harmless lists, by type, the text fields that never hold a row's values. Any other is hidden.
var harmless = map[string]string{
	"watch.Sample":     "Trouble",
	"watch.Verdict":    "Health Problem Advice",
	"watch.Node":       "Role Name Host Engine Group Trail State",
	"watch.Group":      "Role Trail",
	"watch.Record":     "Trail",
	"watch.Trail":      "ID Path",
	"control.Status":   "Name Kind State TrailFile CSN AwaitingSpace Skipping Next ErrorFile",
	"control.Receiver": "Doing CSN",
	"control.Worker":   "Doing",
	"control.Delivery": "Host TrailFile",
	"control.Hop":      "Name Kind State TrailFile CSN AwaitingSpace",
	"control.Target":   "Engine Name",
	"control.Startup":  "CSN",
	"diagnose.Reading": "CopiedBy",
}

func isHarmless(owner reflect.Type, field string) bool {
	return slices.Contains(strings.Fields(harmless[owner.String()]), field)
}

// WithoutValues returns a copy of the sample in which no row's value can appear.
func (s *Sample) WithoutValues() *Sample {
	public := hide(*s)
	for i := range public.Groups {
		// A diagnosis quotes errors, so it is made again from readings that have none.
		if g := &public.Groups[i]; g.readings != nil {
			g.readings = hide(g.readings)
			g.diagnose()
		}
	}
	return &public
}

func hide[T any](value T) T {
	hideIn(reflect.ValueOf(&value).Elem(), false)
	return value
}

// hideIn changes v, but only copies of what v refers to. Maps stay shared, and so must hold no text.
func hideIn(v reflect.Value, keep bool) {
	switch v.Kind() {
	case reflect.String:
		if !keep && v.Len() > 0 {
			v.SetString(Hidden)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() {
				hideIn(v.Field(i), isHarmless(v.Type(), field.Name))
			}
		}
	case reflect.Pointer:
		if !v.IsNil() {
			copied := reflect.New(v.Type().Elem())
			copied.Elem().Set(v.Elem())
			hideIn(copied.Elem(), keep)
			v.Set(copied)
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice && v.Len() > 0 {
			v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		}
		for i := range v.Len() {
			hideIn(v.Index(i), keep)
		}
	}
}

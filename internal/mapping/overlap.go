package mapping

// MayOverlap reports false only if no table can match both patterns.
func (p Pattern) MayOverlap(q Pattern) bool {
	return p.Wild() && q.Wild() || p.mayCover(q) || q.mayCover(p)
}

func (p Pattern) mayCover(q Pattern) bool {
	table, err := ParseName(q.text)
	return err == nil && !q.Wild() && p.name.MatchString(table.Name) && (p.schema == nil || q.schema == nil || p.schema.MatchString(table.Schema))
}

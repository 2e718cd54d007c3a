from hotplate.model.plan import Action

# Fill and outline, for each planned action and for none.
COLOURS: dict[Action | None, tuple[str, str]] = {
    None: ("#f3f4f6", "#6b7280"),
    Action.CREATE: ("#dcfce7", "#15803d"),
    Action.UPDATE: ("#fef9c3", "#a16207"),
    Action.RESIZE: ("#f3e8ff", "#7e22ce"),
    Action.REBUILD: ("#ffedd5", "#c2410c"),
    Action.REPLACE: ("#fce7f3", "#be185d"),
    Action.DELETE: ("#fee2e2", "#b91c1c"),
    Action.RETAIN: ("#cffafe", "#0e7490"),
}

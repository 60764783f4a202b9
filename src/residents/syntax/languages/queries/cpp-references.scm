; inherits: c-references

(identifier) @own
(namespace_identifier) @use @free
(this) @self
"::" @dot
(class_specifier name: (_) @label body: (_))
(lambda_expression) @scope
(_ type: (_) @type declarator: (reference_declarator (identifier) @bound))

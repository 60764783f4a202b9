(identifier) @use @own
["this" "base"] @self
"." @dot
(using_directive) @skip

[(class_declaration name: (_) @label) (struct_declaration name: (_) @label) (interface_declaration name: (_) @label)
 (method_declaration name: (_) @label) (constructor_declaration name: (_) @label) (property_declaration name: (_) @label)]

[(method_declaration) (constructor_declaration) (lambda_expression)] @scope
[(parameter name: (_) @bound) (variable_declarator name: (_) @bound)]

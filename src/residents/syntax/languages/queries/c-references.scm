[(identifier) (type_identifier)] @use
[(field_expression field: (field_identifier) @member) (field_designator (field_identifier) @member)]
["." "->"] @dot

[(function_declarator declarator: (identifier) @label) (preproc_def name: (_) @label) (enumerator name: (_) @label)
 (preproc_function_def name: (_) @label) (struct_specifier name: (_) @label body: (_))]

(function_definition) @scope
[(declaration type: (_) @type declarator: [
   (identifier) @bound (init_declarator declarator: [(identifier) @bound (pointer_declarator (identifier) @bound)])
   (pointer_declarator (identifier) @bound)])
 (parameter_declaration type: (_) @type declarator: [(identifier) @bound (pointer_declarator (identifier) @bound)])]
(array_declarator declarator: (identifier) @bound)

[(identifier) (attribute)] @use

; Names that look like a use and are none.
(attribute attribute: (identifier) @label)
(keyword_argument name: (identifier) @label)
(function_definition name: (identifier) @label)
(class_definition name: (identifier) @label)
[(import_statement) (import_from_statement) (future_import_statement)] @import

; A name that a function binds hides the file's name within it.
[(function_definition) (lambda) (list_comprehension) (set_comprehension)
 (dictionary_comprehension) (generator_expression)] @scope
(parameters (identifier) @bound)
(lambda_parameters (identifier) @bound)
(typed_parameter . (identifier) @bound)
(default_parameter name: (identifier) @bound)
(typed_default_parameter name: (identifier) @bound)
(list_splat_pattern (identifier) @bound)
(dictionary_splat_pattern (identifier) @bound)
(assignment left: (identifier) @bound)
(for_statement left: (identifier) @bound)
(for_in_clause left: (identifier) @bound)
(pattern_list (identifier) @bound)
(tuple_pattern (identifier) @bound)
(as_pattern_target (identifier) @bound)
(named_expression name: (identifier) @bound)
(global_statement (identifier) @global)

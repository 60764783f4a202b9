(attribute_list) @attribute
[(const_declaration) (property_declaration)] @wrapper
[(anonymous_function) (anonymous_class)] @hidden

(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @method
(method_declaration name: (_) @name parameters: (_) @parameters (#eq? @name "__construct")) @constructor
[(const_element . (name) @name) (property_element name: (variable_name (name) @name)) (enum_case name: (_) @name)] @variable

[(class_declaration name: (_) @name) (interface_declaration name: (_) @name) (trait_declaration name: (_) @name)
 (enum_declaration name: (_) @name)] @class
(_ name: (_) @name [(base_clause (_) @base) (class_interface_clause (_) @base)])
